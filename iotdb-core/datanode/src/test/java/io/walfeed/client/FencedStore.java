package io.walfeed.client;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.SimulatedCluster.Origin;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A program's database. It fails if a change that it accepts is not the next of its stream. */
final class FencedStore implements PositionStore {
  /** How many changes it has ignored, because their reader had been fenced. */
  int refused;

  /** Runs before a fence takes effect, as other programs would. */
  Runnable meanwhile = () -> {};

  final Map<RegionStream, String> saved = new HashMap<>();
  private final Map<RegionStream, Long> tokens = new HashMap<>();
  private final Map<Origin, Integer> applied = new HashMap<>();

  @Override
  public void fence(Map<RegionStream, Long> given) {
    meanwhile.run();
    given.forEach((stream, token) -> tokens.merge(stream, token, Math::max));
    meanwhile.run();
  }

  @Override
  public Collection<Position> positions() {
    return saved.values().stream().map(Position::parse).toList();
  }

  void apply(List<Change> changes, Map<RegionStream, Position> positions) {
    for (Change change : changes) {
      assertTrue("a change without a position", positions.containsKey(change.stream()));
      Origin origin = Origin.of(change.stream());
      if (isCurrent(change.position())) {
        assertEquals("" + origin, count(origin), SimulatedCluster.numberOf(change));
        applied.merge(origin, 1, Integer::sum);
      } else {
        refused++;
      }
    }
    positions.values().stream()
        .filter(this::isCurrent)
        .forEach(position -> saved.put(position.stream(), position.toString()));
  }

  private boolean isCurrent(Position position) {
    return position.epoch() >= tokens.getOrDefault(position.stream(), 0L);
  }

  int count(Origin origin) {
    return applied.getOrDefault(origin, 0);
  }
}
