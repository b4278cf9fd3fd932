package io.walfeed.client;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;

/** Asks several DataNodes at once, so that one that is slow does not hold up the others. */
final class FanOut {
  private static final long HEAD_START_MS = 750;

  /** Each node is in one of the two maps. */
  record Results<T>(SortedMap<Integer, T> answers, SortedMap<Integer, WalfeedException> failures) {
    /** Throws the first failure that is not an outage. */
    void throwRefusal() {
      for (WalfeedException failure : failures.values()) {
        if (failure.kind() != WalfeedException.Kind.UNAVAILABLE) {
          throw failure;
        }
      }
    }

    /** Throws the most specific failure, if there is any. */
    void throwAnyFailure() {
      if (!failures.isEmpty()) {
        throw mostSpecific(failures.values());
      }
    }
  }

  private final Executor executor;

  FanOut(Executor executor) {
    this.executor = executor;
  }

  /** Prefers a refusal, which names a cause, to a node that is down. */
  static WalfeedException mostSpecific(Collection<WalfeedException> failures) {
    return failures.stream()
        .filter(failure -> failure.kind() != WalfeedException.Kind.UNAVAILABLE)
        .findFirst()
        .orElse(failures.iterator().next());
  }

  <T> Results<T> all(Collection<Integer> nodes, Function<Integer, T> request) {
    Map<Integer, CompletableFuture<T>> asked = new TreeMap<>();
    for (int node : nodes) {
      boolean last = asked.size() == nodes.size() - 1;
      asked.put(
          node,
          CompletableFuture.supplyAsync(
              () -> request.apply(node), last ? Runnable::run : executor));
    }
    Results<T> results = new Results<>(new TreeMap<>(), new TreeMap<>());
    asked.forEach(
        (node, answer) -> {
          try {
            results.answers.put(node, answer.join());
          } catch (CompletionException e) {
            results.failures.put(node, failureOf(e));
          }
        });
    return results;
  }

  /**
   * Returns the first answer. Each candidate is asked once those before it have failed, or have had
   * a head start.
   *
   * @param discard gets the answers that come later
   * @throws WalfeedException the most specific failure, if all fail
   */
  <C, T> T first(List<C> candidates, Function<C, T> request, Consumer<T> discard) {
    if (candidates.size() == 1) {
      return request.apply(candidates.get(0));
    }
    CompletableFuture<T> winner = new CompletableFuture<>();
    List<CompletableFuture<?>> attempts = new ArrayList<>();
    for (int i = 0; i < candidates.size() && !winner.isDone(); i++) {
      C candidate = candidates.get(i);
      Runnable ask =
          () -> {
            T answer = request.apply(candidate);
            if (!winner.complete(answer)) {
              discard.accept(answer);
            }
          };
      CompletableFuture<?> attempt = CompletableFuture.runAsync(ask, executor);
      attempts.add(attempt);
      endOfEither(winner, attempt)
          .completeOnTimeout(true, HEAD_START_MS, TimeUnit.MILLISECONDS)
          .join();
    }
    endOfEither(winner, CompletableFuture.allOf(attempts.toArray(new CompletableFuture<?>[0])))
        .join();
    if (winner.isDone()) {
      return winner.join();
    }
    throw mostSpecific(
        attempts.stream()
            .map(attempt -> failureOf(attempt.handle((nothing, failure) -> failure).join()))
            .toList());
  }

  private static CompletableFuture<Boolean> endOfEither(
      CompletableFuture<?> one, CompletableFuture<?> other) {
    return CompletableFuture.anyOf(one, other).handle((answer, failure) -> true);
  }

  /** Rethrows anything but a WalfeedException, since that is a bug and no failed request. */
  private static WalfeedException failureOf(Throwable completion) {
    Throwable cause = completion.getCause();
    if (cause instanceof WalfeedException failure) {
      return failure;
    }
    if (cause instanceof Error error) {
      throw error;
    }
    throw cause instanceof RuntimeException bug ? bug : new IllegalStateException(completion);
  }
}
