/**
 * Reads WAL files, sealed or still growing. Start at {@link ProgressWALIterator}: its {@link
 * EntryReader} cuts entries from the segments that a {@link SegmentDecoder} has read, checked and
 * decompressed, and that all readers share in the {@link SegmentCache}.
 *
 * <p>An <i>offset</i> counts a file's uncompressed bytes from its first entry. A <i>physical</i>
 * index counts the bytes on disk. The <i>live</i> file is the one that IoTDB is writing.
 */
package io.walfeed.wal;
