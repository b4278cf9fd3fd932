/** What this DataNode knows of itself and of the other DataNodes. */
package io.walfeed.cluster;
