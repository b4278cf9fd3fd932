/**
 * Advice that captures the changes other than inserts: deletes, loads of TsFiles, and drops of
 * databases and attributes. Each is written to its region's event journal.
 */
package io.walfeed.host.events;
