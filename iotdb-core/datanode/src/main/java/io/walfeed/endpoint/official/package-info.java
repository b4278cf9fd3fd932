/**
 * Serves IoTDB's own consumers. It has all knowledge of their requests, framing and commit
 * contexts, in the dialect of each release. A <i>stock topic</i> is one of IoTDB's own live or
 * snapshot topics; requests for those are forwarded to IoTDB.
 */
package io.walfeed.endpoint.official;
