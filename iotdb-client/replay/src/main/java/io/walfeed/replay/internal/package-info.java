/** Classes that are public only because a library loads them by name. They are no API. */
@NullMarked
package io.walfeed.replay.internal;

import org.jspecify.annotations.NullMarked;
