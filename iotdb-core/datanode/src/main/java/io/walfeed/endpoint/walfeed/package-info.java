/**
 * Serves Walfeed's client. It alone uses the protocol's requests and replies, and converts between
 * those and the agent's own types.
 */
package io.walfeed.endpoint.walfeed;
