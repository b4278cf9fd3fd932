package io.walfeed.bench;

import java.util.concurrent.FutureTask;

/** Keeps a client polling on a thread of its own, while something else is measured. */
final class BackgroundReader implements AutoCloseable {
  private final WalfeedReader client;
  private final Checksum read = new Checksum();
  private final FutureTask<Boolean> reading = new FutureTask<>(this::readUntilStopped);
  private volatile boolean stopped;

  BackgroundReader(WalfeedReader client) {
    this.client = client;
    new Thread(reading, "background-reader").start();
  }

  private boolean poll() {
    return client.poll(insert -> WalfeedReader.add(insert, read));
  }

  private boolean readUntilStopped() {
    while (!stopped) {
      poll();
    }
    return true;
  }

  /** Reads what is left, and checks all that was read. */
  void finish(Checksum written) throws Exception {
    close();
    StallTimeout patience = new StallTimeout();
    while (read.points() < written.points()) {
      patience.check(poll(), read, written);
    }
    read.mustEqual(written);
  }

  @Override
  public void close() throws Exception {
    stopped = true;
    reading.get();
  }
}
