/**
 * Reads the changes of an incremental topic. Start at {@link io.walfeed.client.WalfeedConsumer};
 * {@link io.walfeed.client.WalfeedAdmin} inspects and resets groups.
 *
 * <p>The public types are the whole API. The other classes share this package so that they need not
 * be public. A consumer's {@code Membership} runs one {@code Fetcher} for each DataNode, over a
 * {@code NodeConnection}. Fetchers put changes into the {@code FetchBuffer}, and a poll takes them
 * out through a {@code RegionMerge}.
 */
package io.walfeed.client;
