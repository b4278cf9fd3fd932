package io.walfeed.replay;

import static org.junit.Assert.assertThrows;

import io.walfeed.it.support.Errors;
import io.walfeed.protocol.StreamId;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** One run of a replay against a real PostgreSQL, with no source and no threads: tests step it. */
final class Rig implements AutoCloseable {
  static final Scheduler.Limits USUAL = new Scheduler.Limits(1024, 16 << 20, 8192, 64 << 20);

  /** What a test may vary. */
  static final class Setup {
    Scheduler.Limits limits = USUAL;
    Precision precision = Precision.MS;
    String name = "r";
    boolean narrow;
    boolean latest;
    boolean rejects;
    Patience patience = Patience.usual();
  }

  final Counters counters = new Counters();
  final List<String> log = new CopyOnWriteArrayList<>();
  final Target target;
  final Scheduler scheduler;
  final Catalog catalog;
  final Store store;
  final Link owner;
  final Link worker;
  final Applier applier;

  private final Setup setup = new Setup();
  private final List<Link> links = new ArrayList<>();
  private final long run;

  Rig(String url) throws SQLException {
    this(url, usual -> {});
  }

  Rig(String url, Consumer<Setup> changes) throws SQLException {
    changes.accept(setup);
    target = new Target(url, Map.of(), log::add, setup.patience);
    owner = connect();
    try {
      store = Store.claim(owner, setup.name, 0);
      Identity identity = new Identity("cluster", "t", 1, setup.precision, "public", setup.narrow);
      run = store.begin(owner, identity).run();
      catalog = Catalog.load(owner, store, identity, setup.latest);
      scheduler =
          new Scheduler(setup.limits, store.marks(owner), store.receipts(owner), catalog::ids);
      owner.commit();
      worker = connect();
      applier = newApplier(worker);
    } catch (SQLException | RuntimeException e) {
      close();
      throw e;
    }
  }

  Link connect() throws SQLException {
    Link link = target.connect();
    links.add(link);
    return link;
  }

  Applier newApplier() throws SQLException {
    return newApplier(connect());
  }

  Applier newApplier(Link link) throws SQLException {
    store.enlist(link, run);
    return new Applier(link, store, catalog, setup.rejects, counters);
  }

  /** Admits the work, and applies all that is waiting. */
  void apply(Work... work) throws Exception {
    Stream.of(work).forEach(scheduler::admit);
    for (Batch batch = scheduler.take(); batch != null; batch = scheduler.take()) {
      applier.apply(batch);
      scheduler.finish(batch);
    }
  }

  /** Applies the work on another thread. */
  Future<?> applyLater(Work... work) {
    FutureTask<?> task =
        new FutureTask<>(
            () -> {
              apply(work);
              return true;
            });
    Thread thread = new Thread(task, "rig");
    thread.setDaemon(true);
    thread.start();
    return task;
  }

  void assertStops(Work work, String... parts) {
    Errors.assertMentions(
        assertThrows(ReplayException.class, () -> apply(work)).getMessage(), parts);
  }

  void checkpoint() throws SQLException {
    for (Map.Entry<StreamId, Mark> mark : scheduler.marks().entrySet()) {
      store.advance(owner, mark.getKey(), mark.getValue());
    }
    owner.commit();
  }

  /** As abrupt as a crash. */
  @Override
  public void close() {
    links.forEach(Link::close);
  }
}
