/** The requests that other agents make of this one. */
package io.walfeed.endpoint.peer;
