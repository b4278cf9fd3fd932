/** Advice on IoTDB's WAL buffer. It reports each write, roll and deletion to the region's log. */
package io.walfeed.host.wal;
