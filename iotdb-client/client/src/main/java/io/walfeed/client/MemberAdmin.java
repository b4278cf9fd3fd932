package io.walfeed.client;

import static java.util.Objects.requireNonNull;

import io.walfeed.protocol.ClientProcess;
import io.walfeed.protocol.Feature;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** Lists and evicts members, for {@link WalfeedAdmin}. */
final class MemberAdmin {
  private final ClusterConnections cluster;

  MemberAdmin(ClusterConnections cluster) {
    this.cluster = cluster;
  }

  private FanOut.Results<Replies.Members> ask(String purpose) {
    return cluster.onEach(
        cluster.refreshNodes(),
        node -> {
          cluster.require(node, Feature.MEMBERS, purpose);
          return cluster.call(
              node, RequestType.MEMBERS, new Requests.Empty(), Replies.Members.class);
        });
  }

  List<GroupMember> list() {
    FanOut.Results<Replies.Members> results = ask("say where members run");
    if (results.answers().isEmpty()) {
      results.throwAnyFailure();
    }
    return combine(results);
  }

  private static List<GroupMember> combine(FanOut.Results<Replies.Members> results) {
    Map<List<String>, Replies.Member> members = new HashMap<>();
    Map<List<String>, Set<Integer>> nodes = new HashMap<>();
    results
        .answers()
        .forEach(
            (node, answer) -> {
              for (Replies.Member member : answer.members()) {
                List<String> key = List.of(member.topic(), member.group(), member.id());
                members.putIfAbsent(key, member);
                nodes.computeIfAbsent(key, absent -> new TreeSet<>()).add(node);
              }
            });
    return members.entrySet().stream()
        .map(one -> toPublic(one.getValue(), requireNonNull(nodes.get(one.getKey()))))
        .sorted(
            Comparator.comparing(GroupMember::topic)
                .thenComparing(GroupMember::group)
                .thenComparing(GroupMember::id))
        .toList();
  }

  private static GroupMember toPublic(Replies.Member member, Set<Integer> nodes) {
    ClientProcess process = member.process();
    return new GroupMember(
        member.topic(),
        member.group(),
        member.id(),
        process == null ? null : process.host(),
        process == null ? null : process.pid(),
        member.address(),
        Collections.unmodifiableSet(nodes));
  }

  /** Returns the DataNodes that could not be told. */
  Set<Integer> evict(String topic, String group, String member) {
    FanOut.Results<Replies.Members> before = ask("evict a member");
    before.throwRefusal();
    List<String> ids =
        combine(before).stream()
            .filter(one -> one.topic().equals(topic) && one.group().equals(group))
            .map(GroupMember::id)
            .toList();
    if (!ids.contains(member)) {
      throw new WalfeedException(
          WalfeedException.Kind.REFUSED,
          "group %s has no member %s; it has %s"
              .formatted(group, member, ids.isEmpty() ? "none" : String.join(", ", ids)));
    }
    Requests.NamedMember request = new Requests.NamedMember(topic, group, member);
    FanOut.Results<Requests.Empty> told =
        cluster.onEach(
            cluster.nodes(),
            node -> cluster.call(node, RequestType.EVICT, request, Requests.Empty.class));
    // A temporary group ends on every DataNode as soon as its member hears from one.
    told.failures().values().removeIf(e -> e.kind() == WalfeedException.Kind.UNKNOWN_GROUP);
    told.throwRefusal();
    return Collections.unmodifiableSet(told.failures().keySet());
  }
}
