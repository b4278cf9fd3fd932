/**
 * Advice on IoTDB's client service. It passes {@code pipeSubscribe} calls to the broker, and writes
 * the replies without copying their batches.
 */
package io.walfeed.host.rpc;
