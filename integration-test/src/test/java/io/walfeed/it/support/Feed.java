package io.walfeed.it.support;

import io.walfeed.official.Message;
import io.walfeed.official.OfficialConsumer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.apache.tsfile.write.record.Tablet;

/** What official consumers have received, in order of arrival. */
public final class Feed {
  /** The client gives up on a poll that has less than 250 ms left. */
  public static final long POLL_MS = 400;

  private final Cells cells = new Cells();
  private final List<Tablet> tablets = new ArrayList<>();

  public Cells cells() {
    return cells;
  }

  public synchronized List<Tablet> tablets() {
    return List.copyOf(tablets);
  }

  /** The times of one device's or table's rows, as they came. */
  public synchronized List<Long> times(String device) {
    List<Long> times = new ArrayList<>();
    for (Tablet tablet : tablets) {
      for (int row = 0; tablet.getDeviceId().equals(device) && row < tablet.getRowSize(); row++) {
        times.add(tablet.getTimestamp(row));
      }
    }
    return times;
  }

  public synchronized void add(Message message) {
    for (Tablet tablet : message.tablets()) {
      tablets.add(tablet);
      cells.add(tablet);
    }
  }

  public synchronized boolean has(Cells expected) {
    return cells.containsAll(expected);
  }

  /** Polls once, and does not commit. */
  public List<Message> poll(OfficialConsumer consumer) {
    List<Message> messages = consumer.poll(POLL_MS);
    messages.forEach(this::add);
    return messages;
  }

  /** Polls once, commits, and tells whether anything came. */
  public boolean pollAndCommit(OfficialConsumer consumer) {
    List<Message> messages = poll(consumer);
    if (!messages.isEmpty()) {
      consumer.commitSync(messages);
    }
    return !messages.isEmpty();
  }

  /** Polls until the feed holds {@code expected}, and returns the messages uncommitted. */
  public List<Message> hold(OfficialConsumer consumer, Cells expected) {
    return hold(List.of(consumer), expected);
  }

  /** The same for consumers that each read a part. */
  public List<Message> hold(List<OfficialConsumer> consumers, Cells expected) {
    List<Message> held = new ArrayList<>();
    repeatUntil(() -> has(expected), () -> consumers.forEach(one -> held.addAll(poll(one))));
    cells.assertEquals(expected);
    return held;
  }

  /** Polls and commits until the feed equals {@code expected}, and a further poll is empty. */
  public Feed drain(OfficialConsumer consumer, Cells expected) {
    return drain(List.of(consumer), expected);
  }

  /** The same for consumers that each read a part. */
  public Feed drain(List<OfficialConsumer> consumers, Cells expected) {
    if (expected.size() == 0) {
      throw new AssertionError("Nothing is expected, so nothing would be proved");
    }
    repeatUntil(() -> has(expected), () -> consumers.forEach(this::pollAndCommit));
    consumers.forEach(consumer -> repeatUntil(() -> !pollAndCommit(consumer), () -> {}));
    cells.assertEquals(expected);
    return this;
  }

  /** For data without overwrites: no cell came twice. */
  public void assertNoRepeats() {
    if (cells.written() != cells.size()) {
      throw new AssertionError(cells.written() - cells.size() + " cells came more than once");
    }
  }

  /** Gives up quietly at the deadline: the comparison that follows says more than a timeout. */
  private static void repeatUntil(BooleanSupplier done, Runnable step) {
    long deadline = System.nanoTime() + Await.TIMEOUT.toNanos();
    while (!done.getAsBoolean() && System.nanoTime() - deadline < 0) {
      step.run();
    }
  }
}
