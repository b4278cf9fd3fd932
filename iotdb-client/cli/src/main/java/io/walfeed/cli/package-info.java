/**
 * The {@code walfeed} command: one class for each subcommand, and the options and exit codes that
 * they share. It uses the public API of the client and the replay. Only {@code walfeed wal} and the
 * installer reach into the agent's jar.
 */
package io.walfeed.cli;
