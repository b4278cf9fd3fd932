/**
 * Finds out from class files which release of IoTDB this is, checks that the agent can run in it,
 * and weaves advice into its classes. It knows nothing of what the advice does.
 */
package io.walfeed.host.weave;
