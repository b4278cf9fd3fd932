/**
 * Filters WAL entries and turns them into the batches that consumers are sent, by copying bytes in
 * bulk and with no object for a value. It knows only the layouts that it writes.
 *
 * <p>Start at {@link BatchWriter}, which gathers selected rows into {@link RowBlock}s. {@link
 * TabletBatchWriter} writes each as a tablet for IoTDB's consumers, and {@link ChangeBatchWriter}
 * as a change for Walfeed's client.
 */
package io.walfeed.transcode;
