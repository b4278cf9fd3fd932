/**
 * What a topic selects: its paths, tables and filter expressions. The agent applies this to the WAL
 * and the client to history, so that both mean the same. It is not an API.
 */
package io.walfeed.filter;
