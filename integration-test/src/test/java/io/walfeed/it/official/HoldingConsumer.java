package io.walfeed.it.official;

import io.walfeed.official.OfficialClient;
import io.walfeed.official.OfficialConsumer;
import io.walfeed.sandbox.IotdbInstallation;
import java.io.IOException;

/** A consumer process to be killed: it takes one message, says so, and never commits. */
final class HoldingConsumer {
  static final String HOLDING = "holding";

  private HoldingConsumer() {}

  /** The arguments are port, group and topic. */
  public static void main(String[] args) throws IOException {
    OfficialConsumer consumer =
        OfficialClient.of(IotdbInstallation.chosen())
            .consumer(Integer.parseInt(args[0]))
            .consumerGroupId(args[1])
            .consumerId("holder")
            .buildPullConsumer();
    consumer.open();
    consumer.subscribe(args[2]);
    System.out.println(consumer.poll(120_000).isEmpty() ? "nothing came" : HOLDING);
    // Ends with the test's JVM, should that die first.
    System.in.read();
    System.exit(1);
  }
}
