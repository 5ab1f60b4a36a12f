<?xml version="1.0" encoding="UTF-8"?>
<!-- Shared memory and nothing else: no socket is opened, so no other host can take part.
     Fast DDS's default 512 kB segment loses nearly every VGA frame; this one holds five at 1080p. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>frames</transport_id>
      <type>SHM</type>
      <maxMessageSize>8388608</maxMessageSize>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="pc3" is_default_profile="true">
    <rtps>
      <userTransports><transport_id>frames</transport_id></userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <!-- Nodes that start together miss each other's first announcements, and would wait 3 s. -->
      <builtin>
        <discovery_config>
          <initialAnnouncements>
            <count>30</count>
            <period><sec>0</sec><nanosec>100000000</nanosec></period>
          </initialAnnouncements>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
