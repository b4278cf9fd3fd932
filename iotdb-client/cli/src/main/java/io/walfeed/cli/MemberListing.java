package io.walfeed.cli;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import io.walfeed.cli.output.Json;
import io.walfeed.cli.output.Text;
import io.walfeed.client.GroupMember;
import io.walfeed.client.GroupStatus;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedException;
import java.io.PrintWriter;
import java.util.List;
import java.util.StringJoiner;

/** Where each group's members run, for {@code status}. */
final class MemberListing {
  private final List<GroupMember> members;

  private MemberListing(List<GroupMember> members) {
    this.members = members;
  }

  /** It is empty if no agent can say, since the status is worth having without it. */
  static MemberListing of(WalfeedAdmin admin, List<GroupStatus> groups) {
    try {
      boolean any = groups.stream().anyMatch(group -> !group.members().isEmpty());
      return new MemberListing(any ? admin.members() : List.of());
    } catch (WalfeedException e) {
      return new MemberListing(List.of());
    }
  }

  private List<GroupMember> in(GroupStatus group) {
    return members.stream()
        .filter(one -> one.topic().equals(group.topic()) && one.group().equals(group.group()))
        .toList();
  }

  void print(GroupStatus group, PrintWriter out) {
    for (GroupMember member : in(group)) {
      StringJoiner facts = new StringJoiner(", ", "  Member " + member.id() + ": ", "");
      if (member.host() != null) {
        facts.add("host " + member.host());
      }
      if (member.pid() != null) {
        facts.add("process " + member.pid());
      }
      if (member.address() != null) {
        facts.add("from " + member.address());
      }
      out.println(Text.forTerminal(facts.add("on DataNodes " + member.nodes()).toString()));
    }
  }

  JsonArray toJson(GroupStatus group) {
    return Json.array(in(group), MemberListing::memberJson);
  }

  private static JsonObject memberJson(GroupMember member) {
    JsonObject json = new JsonObject();
    json.addProperty("id", member.id());
    json.addProperty("host", member.host());
    json.addProperty("pid", member.pid());
    json.addProperty("address", member.address());
    json.add("nodes", Json.array(member.nodes(), JsonPrimitive::new));
    return json;
  }
}
