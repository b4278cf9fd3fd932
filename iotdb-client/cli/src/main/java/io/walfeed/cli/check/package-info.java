/**
 * The checks behind {@code doctor}, and the warning that a topic matches nothing. {@code Probe}
 * writes to a scratch database and reads the changes back. It is not an API.
 */
package io.walfeed.cli.check;
