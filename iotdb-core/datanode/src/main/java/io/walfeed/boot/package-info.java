/**
 * The entry point of {@code -javaagent}. It is compiled for Java 8, so that a DataNode on an old
 * JVM starts without the agent instead of aborting.
 */
package io.walfeed.boot;
