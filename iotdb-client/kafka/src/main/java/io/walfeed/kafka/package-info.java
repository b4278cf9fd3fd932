/**
 * A Kafka Connect source for an incremental topic. Its configuration, records and offsets are its
 * interface; its classes are not.
 */
package io.walfeed.kafka;
