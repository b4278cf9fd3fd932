/**
 * What the agent and the client library say to each other. These classes are public only so that
 * both can use them: they are not an API. The bytes that they describe are what stays compatible.
 */
package io.walfeed.protocol;
