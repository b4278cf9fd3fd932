/**
 * One attempt of a replay, from the stored state until the first failure: where it resumes, how its
 * parts are wired, when it checkpoints, and when it ends. Not an API.
 */
@NullMarked
package io.walfeed.replay.attempt;

import org.jspecify.annotations.NullMarked;
