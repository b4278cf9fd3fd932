/**
 * Small utilities that the agent, the client, the replay and the commands share, so that each rule
 * exists once. They are public only for that purpose, and are not an API.
 */
package io.walfeed.common;
