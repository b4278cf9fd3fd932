package io.walfeed.group;

import io.walfeed.common.StoredAs;
import java.util.Objects;

/** A {@link Registration} as the ConfigNode and a progress file store it. */
public record StoredRegistration(
    @StoredAs("key") StoredKey key,
    @StoredAs("owner") String owner,
    @StoredAs("createdMs") long createdMs) {

  record StoredKey(
      @StoredAs("topic") String topic,
      @StoredAs("topicCreatedMs") long topicCreatedMs,
      @StoredAs("group") String group) {}

  public StoredRegistration {
    Objects.requireNonNull(key, "key is missing");
    Objects.requireNonNull(key.topic, "topic is missing");
    Objects.requireNonNull(key.group, "group is missing");
    Objects.requireNonNull(owner, "owner is missing");
  }

  public static StoredRegistration of(Registration registration) {
    GroupKey key = registration.key();
    return new StoredRegistration(
        new StoredKey(key.topic(), key.topicCreatedMs(), key.group()),
        registration.owner(),
        registration.createdMs());
  }

  public Registration toRegistration() {
    return new Registration(
        new GroupKey(key.topic, key.topicCreatedMs, key.group), owner, createdMs);
  }
}
