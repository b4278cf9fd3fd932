/**
 * A Flink source for an incremental topic. Start at {@link io.walfeed.flink.WalfeedSource}.
 *
 * <p>The {@code WalfeedEnumerator} deals out splits: the parts of history first, and then one for
 * each region. A {@code WalfeedReader} emits them on its task's thread, while its {@code Fetcher}
 * runs the client on another.
 */
package io.walfeed.flink;
