/**
 * Prints changes, tables and JSON, and escapes what a terminal or a spreadsheet would act on. It is
 * not an API.
 */
package io.walfeed.cli.output;
