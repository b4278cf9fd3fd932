package io.walfeed.protocol;

/**
 * The writes that one DataNode originated for one region.
 *
 * @param incarnation random, and new when the region's WAL starts again from its first file
 */
public record StreamId(int node, int region, long incarnation) {}
