/**
 * Tools that know nothing of the WAL: files that survive a crash or show their damage, a pool of
 * large arrays, and the agent's clocks.
 */
package io.walfeed.io;
