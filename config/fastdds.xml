<?xml version="1.0" encoding="UTF-8"?>
<!-- For camera drivers. Fast DDS's default segment of 512 kB cannot hold one 640 x 480 frame. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>roomy_shared_memory</transport_id>
      <type>SHM</type>
      <maxMessageSize>2097152</maxMessageSize>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>network</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="cameras" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports>
        <transport_id>roomy_shared_memory</transport_id>
        <transport_id>network</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
