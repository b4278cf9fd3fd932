/** The agent's settings, which it reads from IoTDB's iotdb-system.properties at start. */
package io.walfeed.config;
