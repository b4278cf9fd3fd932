/** Defines every metric, and reads its value from a snapshot of the agent's state. */
package io.walfeed.metrics;
