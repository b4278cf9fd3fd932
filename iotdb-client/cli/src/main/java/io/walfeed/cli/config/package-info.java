/** Reads the files that options and passwords come from. */
package io.walfeed.cli.config;
