package io.walfeed.client;

import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.Replies;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Adds streams to a {@link FetchBuffer} and takes them out, as the consumer gains and loses them.
 * It keeps the buffers in step with the {@link StreamOwnership}.
 */
final class StreamHandover {
  private final BufferedNodes nodes;
  private final BufferedStreams streams;
  private final StreamOwnership ownership;

  StreamHandover(BufferedNodes nodes, BufferedStreams streams, StreamOwnership ownership) {
    this.nodes = nodes;
    this.streams = streams;
    this.ownership = ownership;
  }

  /** The stream's buffer. A new one begins at that epoch and position. */
  StreamBuffer stream(RegionStream id, long epoch, LogPosition start) {
    StreamBuffer stream = streams.get(id);
    if (stream == null) {
      stream = new StreamBuffer(id, nodes.get(id.node()), epoch, start);
      stream.setPaused(ownership.isPaused(id));
      streams.add(stream);
    }
    return stream;
  }

  void claimed(Replies.Move move) {
    RegionStream id = RegionStream.of(move.stream());
    StreamBuffer stream = stream(id, move.epoch(), move.to());
    stream.unsentCommit = null;
    stream.restart(move.epoch(), move.to());
    stream.assigned = true;
    ownership.gain(id, move.epoch());
  }

  /**
   * The stream, or null unless that is the epoch of this consumer's claim.
   *
   * @param mayPredateClaim whether the reply that names the epoch was asked for before some claim
   */
  @Nullable StreamBuffer claimedStream(
      RegionStream id, long epoch, LogPosition start, boolean mayPredateClaim) {
    Long claimed = ownership.epochOf(id);
    if (claimed != null && claimed == epoch) {
      return streams.get(id);
    }
    if (claimed != null && epoch < claimed && mayPredateClaim) {
      return null;
    }
    if (claimed != null) {
      fence(stream(id, epoch, start));
    }
    if (!ownership.isManual()) {
      // The region's merge waits for it from now on.
      stream(id, epoch, start).assigned = true;
      ownership.want(id, null);
    }
    return null;
  }

  /**
   * After a reconnect, ends the claim of a stream in which the group has committed changes that we
   * have not had. A member that does not claim can do that while we are away, in our own epoch.
   */
  void fenceIfOvertaken(Replies.StreamHistory history) {
    StreamBuffer stream = streams.get(RegionStream.of(history.id()));
    if (stream != null
        && ownership.epochOf(stream.stream) != null
        && stream.lacks(history.selectedEnd())) {
      fence(stream);
    }
  }

  private void fence(StreamBuffer stream) {
    stream.discard();
    stream.failure.clear();
    ownership.fence(stream.stream);
  }

  /** Loses the node's streams, apart from those that it still sends to us. */
  void dropOtherStreams(int node, Set<RegionStream> assigned) {
    for (StreamBuffer stream : streams.ofNode(node)) {
      if (!assigned.contains(stream.stream)) {
        // Its new member starts from what was committed, and so gets all that is dropped here.
        stream.assigned = false;
        stream.failure.clear();
        stream.discard();
        ownership.lose(stream.stream);
      }
    }
  }

  boolean hasUnassignedStreams(int node) {
    return streams.ofNode(node).stream().anyMatch(stream -> !stream.assigned);
  }

  /** Drops the node's streams that it no longer sends to us, and that no longer exist. */
  void forgetUnassignedStreams(int node, Set<RegionStream> existing) {
    for (StreamBuffer stream : streams.ofNode(node)) {
      if (!stream.assigned && !existing.contains(stream.stream)) {
        forget(stream);
      }
    }
  }

  void nodeRemoved(int node) {
    for (StreamBuffer stream : streams.ofNode(node)) {
      stream.assigned = false;
      stream.failure.clear();
      stream.unsentCommit = null;
    }
    ownership.nodeRemoved(node);
  }

  /** Each ends once all that its node had sent has been returned. */
  void endStreamsOfRemovedNodes() {
    for (int node : nodes.removed()) {
      streams.ofNode(node).stream().filter(StreamBuffer::isEmpty).forEach(this::forget);
    }
  }

  /** A retired DataNode is listed again. Its claims go on as after any other outage. */
  void nodeReturned(int node) {
    for (StreamBuffer stream : streams.ofNode(node)) {
      stream.assigned |= ownership.resume(stream.stream);
    }
  }

  /** Stops reading a stream at the program's wish. */
  void release(RegionStream id) {
    ownership.release(id);
    forgetUnlessKept(id);
  }

  /** The program knows that it has lost the stream. */
  void lossReported(RegionStream id) {
    if (ownership.lossReported(id) && ownership.claims()) {
      forgetUnlessKept(id);
    }
  }

  private void forgetUnlessKept(RegionStream id) {
    StreamBuffer stream = streams.get(id);
    if (stream != null && !ownership.isKept(id)) {
      forget(stream);
    }
  }

  void forget(StreamBuffer stream) {
    stream.discard();
    if (stream.node.removed && ownership.suspend(stream.stream)) {
      return;
    }
    ownership.lose(stream.stream);
    if (ownership.claims() && ownership.isReported(stream.stream)) {
      // The program may still ask for its position, to store it with the changes that it holds.
      return;
    }
    streams.remove(stream);
  }
}
