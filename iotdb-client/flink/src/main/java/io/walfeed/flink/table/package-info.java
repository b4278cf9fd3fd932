/**
 * The table connector, {@code 'connector'='walfeed'}. Its API is its options; the factory is public
 * only so that Flink can load it.
 */
package io.walfeed.flink.table;
