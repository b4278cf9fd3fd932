/**
 * The byte layout of IoTDB's WAL, which no other package knows. All numbers are big-endian.
 *
 * <p>{@link FileLayout} and {@link SegmentHeader} describe a file. {@link EntryGrammar} finds where
 * an entry ends, even from only a part of its bytes. {@link InsertReader} reads a whole insert in
 * place, through views that allocate nothing for a row or a value.
 */
package io.walfeed.wal.format;
