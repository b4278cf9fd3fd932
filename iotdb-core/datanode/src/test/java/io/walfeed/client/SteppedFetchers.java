package io.walfeed.client;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;

/** The fetchers of real consumers, which the test's thread steps, and their clock. */
final class SteppedFetchers {
  final ClientRuntime runtime;
  long nowMs;

  private final Random random;
  private final List<Fetcher> fetchers = new ArrayList<>();
  private final Set<Fetcher> stepping = new HashSet<>();

  SteppedFetchers(Transport network, Random random) {
    this.random = random;
    runtime =
        new ClientRuntime(network, () -> nowMs, Runnable::run, this::adopt, random::nextDouble);
  }

  private ClientRuntime.Driver adopt(Fetcher fetcher) {
    fetchers.add(fetcher);
    return timeoutMs -> step(fetcher);
  }

  void stepOne() {
    if (!fetchers.isEmpty()) {
      step(fetchers.get(random.nextInt(fetchers.size())));
    }
  }

  void stepAll() {
    List.copyOf(fetchers).forEach(this::step);
  }

  private void step(Fetcher fetcher) {
    if (fetcher.dueInMs() == 0 && stepping.add(fetcher)) {
      if (!fetcher.step()) {
        fetchers.remove(fetcher);
      }
      stepping.remove(fetcher);
    }
  }
}
