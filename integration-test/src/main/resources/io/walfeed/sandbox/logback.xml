<?xml version="1.0" encoding="UTF-8"?>
<!-- The sandbox appends a node's output to one file, so that JVM errors stand beside the log. -->
<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder>
      <pattern>%d [%t] %-5p %c{25} - %m%n</pattern>
      <charset>UTF-8</charset>
    </encoder>
  </appender>
  <logger name="org.apache.ratis" level="warn"/>
  <root level="info">
    <appender-ref ref="out"/>
  </root>
</configuration>
