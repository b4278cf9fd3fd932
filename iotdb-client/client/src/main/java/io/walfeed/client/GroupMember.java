package io.walfeed.client;

import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A consumer that is connected to a group.
 *
 * @param id as in {@link GroupStatus#members}
 * @param host its machine's name, as it says itself. IoTDB's consumers and older clients do not.
 * @param pid its process id there, likewise
 * @param address the IP address that its connections come from, as a DataNode sees it
 * @param nodes the DataNodes that it is connected to
 */
public record GroupMember(
    String topic,
    String group,
    String id,
    @Nullable String host,
    @Nullable Long pid,
    @Nullable String address,
    Set<Integer> nodes) {}
