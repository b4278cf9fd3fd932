package io.walfeed.group;

import com.google.common.collect.Maps;
import io.walfeed.common.StoredAs;
import java.util.Map;
import java.util.Objects;

/** A {@link NodeRemoval} as the ConfigNode stores it. */
public record StoredRemoval(
    @StoredAs("node") int node, @StoredAs("groups") Map<String, StoredOutcome> groups) {

  record StoredOutcome(
      @StoredAs("createdMs") long createdMs, @StoredAs("drained") boolean drained) {}

  public StoredRemoval {
    groups = Map.copyOf(Objects.requireNonNull(groups, "groups is missing"));
  }

  public static StoredRemoval of(NodeRemoval removal) {
    return new StoredRemoval(
        removal.node(),
        Maps.transformValues(
            removal.groups(), one -> new StoredOutcome(one.createdMs(), one.drained())));
  }

  public NodeRemoval toRemoval() {
    return new NodeRemoval(
        node,
        Map.copyOf(
            Maps.transformValues(
                groups, one -> new NodeRemoval.Outcome(one.createdMs, one.drained))));
  }
}
