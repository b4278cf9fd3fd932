/**
 * Parses an incremental topic's attributes, and decides which databases, series, tables and times
 * it selects.
 */
package io.walfeed.topic;
