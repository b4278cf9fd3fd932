/**
 * Reads the changes of an incremental topic. Start at {@link io.walfeed.client.WalfeedConsumer};
 * {@link io.walfeed.client.WalfeedAdmin} inspects and resets groups.
 */
package io.walfeed.client;
