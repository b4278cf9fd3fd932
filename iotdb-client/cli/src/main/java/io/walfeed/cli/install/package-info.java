/**
 * Adds the agent to an unpacked IoTDB distribution and removes it, after checking the
 * distribution's jars, Java and charset.
 */
package io.walfeed.cli.install;
