/**
 * Wires the agent together, and owns its threads and its memory budget. The advice calls {@code
 * Broker}, and the agent calls IoTDB through {@code HostAdapter}.
 */
package io.walfeed.broker;
