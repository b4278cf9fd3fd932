package io.walfeed.protocol;

import org.jspecify.annotations.Nullable;

/**
 * Our requests on IoTDB's {@code pipeSubscribe} call, made on a connection that has logged in.
 *
 * <p>The Thrift request has version 1, one of these codes as its type, and a {@link Codec} message
 * as its body. The first buffer of the response is the reply, or a {@link Failure} if the status is
 * not 200. A DataNode without the agent answers with no body; see {@link #isFromStockNode}.
 *
 * <p>Every request concerns only the DataNode that receives it, unless it says otherwise.
 */
public enum RequestType {
  /** {@link Requests.Empty} to {@link Replies.Hello}. */
  HELLO(22_000),
  /** {@link Requests.Describe} to {@link Replies.Description}. */
  DESCRIBE(22_001),
  /** {@link Requests.Join} to {@link Replies.Joined}. */
  JOIN(22_002),
  /** {@link Requests.Poll} to {@link Replies.Poll}, then one buffer for each of its batches. */
  POLL(22_003),
  /** {@link Requests.Commit} to {@link Replies.Commit}. */
  COMMIT(22_004),
  /** {@link Requests.Seek} to {@link Replies.Seek}. */
  SEEK(22_005),
  /** {@link Requests.Empty} to the same. Closing the connection has the same effect. */
  LEAVE(22_006),
  /** {@link Requests.Empty} to {@link Replies.Status}. */
  STATUS(22_007),
  /** {@link Requests.DeleteGroup} to {@link Requests.Empty}. */
  DELETE_GROUP(22_008),
  /**
   * {@link Requests.Describe}, with a group, to {@link Replies.History}. Needs {@link
   * Feature#HISTORY}.
   */
  HISTORY(22_009),
  /** {@link Requests.Empty} to {@link Replies.Topics}. Needs {@link Feature#TOPICS}. */
  LIST_TOPICS(22_020),
  /** {@link Requests.AlterTopic} to {@link Replies.Altered}. Needs {@link Feature#TOPICS}. */
  ALTER_TOPIC(22_021),
  /**
   * {@link Requests.HistoryParts} to {@link Replies.HistoryParts}. Needs {@link
   * Feature#HISTORY_PARTS}.
   */
  HISTORY_PARTS(22_022),
  /** {@link Requests.EndWaits} to {@link Requests.Empty}. Needs {@link Feature#QUIET_WAIT}. */
  END_WAITS(22_010),
  /** {@link Requests.Claim} to {@link Replies.Claimed}. Needs {@link Feature#CLAIMS}. */
  CLAIM(22_011),
  /** {@link Requests.NamedMember} to {@link Requests.Empty}. Needs {@link Feature#CLAIMS}. */
  WAKE(22_012),
  /** {@link Requests.Empty} to {@link Replies.Members}. Needs {@link Feature#MEMBERS}. */
  MEMBERS(22_013),
  /** {@link Requests.NamedMember} to {@link Requests.Empty}. Needs {@link Feature#MEMBERS}. */
  EVICT(22_014),
  /** {@link Requests.Empty} to {@link Replies.Outages}. Needs {@link Feature#FAILOVER}. */
  OUTAGES(22_015),
  /** {@link Requests.Retire} to {@link Requests.Empty}. Needs {@link Feature#FAILOVER}. */
  RETIRE(22_016);

  public static final byte THRIFT_VERSION = 1;
  public static final int STATUS_OK = 200;
  public static final int STATUS_NO_AGENT = 1901;
  public static final int STATUS_FAILED = 1904;

  /** IoTDB's status for a subscription that is switched off. */
  public static final int STATUS_SWITCHED_OFF = 1912;

  private static final int CODES_RESERVED = 1000;
  private static final RequestType[] ALL = values();

  private final short code;

  RequestType(int code) {
    this.code = (short) code;
  }

  public short code() {
    return code;
  }

  /** Whether the code is ours, be it from a later release. */
  public static boolean isOurs(short code) {
    return code >= HELLO.code && code < HELLO.code + CODES_RESERVED;
  }

  public static @Nullable RequestType of(short code) {
    for (RequestType type : ALL) {
      if (type.code == code) {
        return type;
      }
    }
    return null;
  }

  /** Whether that status, in answer to one of these requests, shows that no agent is at work. */
  public static boolean isFromStockNode(int status) {
    return status == STATUS_NO_AGENT || status == STATUS_SWITCHED_OFF;
  }
}
