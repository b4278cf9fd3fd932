/**
 * Installs the agent in a DataNode, which the code calls the host. {@code Hooks} lists every method
 * that gets advice, and the subpackages have that advice by subject. No other package names IoTDB's
 * classes.
 *
 * <p>Advice is inlined into IoTDB's classes, so it can use only public members.
 */
package io.walfeed.host;
