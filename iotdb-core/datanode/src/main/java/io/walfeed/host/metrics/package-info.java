/** Publishes the agent's metrics through IoTDB's metric service. */
package io.walfeed.host.metrics;
