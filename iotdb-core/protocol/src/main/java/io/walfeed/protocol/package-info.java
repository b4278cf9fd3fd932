/**
 * The requests and replies between the agent and the client library, and the values in them.
 *
 * <p>These classes are public only so that both sides can use them; they are not an API. The bytes
 * that they describe are what stays compatible, and {@code WireFormatTest} pins those. No stored
 * format is made of them.
 */
package io.walfeed.protocol;
