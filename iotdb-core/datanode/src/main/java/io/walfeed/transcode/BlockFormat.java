package io.walfeed.transcode;

/**
 * Which rows an output format allows in one {@link RowBlock}, and the most bytes that it adds.
 *
 * @param oneDeviceInOrder whether a block must have one device, and strictly increasing times
 * @param perBlock bytes in addition to the device or table's name
 * @param perColumn bytes in addition to the column's schema and bitmap
 * @param perBinary bytes in addition to the content of a value of variable width
 */
record BlockFormat(boolean oneDeviceInOrder, int perBlock, int perColumn, int perBinary) {}
