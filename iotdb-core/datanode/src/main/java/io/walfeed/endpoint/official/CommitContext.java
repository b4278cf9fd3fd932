package io.walfeed.endpoint.official;

/** Identifies a message to IoTDB's own consumers, who send it back to commit the message. */
public record CommitContext(int node, int rebootTimes, String topic, String group, long commitId) {
  static CommitContext read(MessageInput in) {
    return new CommitContext(
        in.readInt(), in.readInt(), in.readString(), in.readString(), in.readLong());
  }

  void write(MessageOutput out) {
    out.putInt(node).putInt(rebootTimes).putString(topic).putString(group).putLong(commitId);
  }
}
